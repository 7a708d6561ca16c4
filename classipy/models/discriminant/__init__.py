"""Normal classes, with their covariances pooled, separate, shrunken or diagonal."""
