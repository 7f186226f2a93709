"""Training. Only this package imports statsmodels, torch and scikit-learn; the live worker never imports it."""
