"""How good a classifier is: predictions, confusion, ROC, resampling and tuning."""
