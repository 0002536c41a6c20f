"""One Gaussian process: conditioning, the hyperparameter search and function draws."""
