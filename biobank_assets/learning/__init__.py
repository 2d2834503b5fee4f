"""What every kind of study shares: splits, preprocessing, guards, resampling and training."""
