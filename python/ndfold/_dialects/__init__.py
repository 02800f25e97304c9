"""What the dialects' modules share."""
