"""Models that are reached through litellm."""
