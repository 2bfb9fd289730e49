"""What each runtime accepts, computes and gets wrong, as tables."""
