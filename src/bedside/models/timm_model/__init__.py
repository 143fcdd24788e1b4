"""Any classifier of the timm library, as `model: timm/NAME`."""
