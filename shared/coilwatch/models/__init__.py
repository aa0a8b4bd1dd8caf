"""Running a trained classifier. Nothing here needs torch or scikit-learn."""
