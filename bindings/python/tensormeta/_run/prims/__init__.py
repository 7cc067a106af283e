"""What each prim does on real tensors."""
