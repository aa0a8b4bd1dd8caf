"""What each kind of augmentation is worth when a class has a few windows."""
