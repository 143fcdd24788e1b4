"""The small residual network of `builtin`, which also says whether the mouth is covered."""
