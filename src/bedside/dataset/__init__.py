"""Labels, splits, augmentation, quality and the contract."""
