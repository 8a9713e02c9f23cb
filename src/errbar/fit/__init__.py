"""Linear models, fitted to the optimum of a loss and a penalty."""
