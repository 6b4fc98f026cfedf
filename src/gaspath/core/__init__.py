"""What every layer needs: the error for a user's mistake, array types, progress bars."""
