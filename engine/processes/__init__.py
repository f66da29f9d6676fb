"""Starting, finding and stopping the workers and the embedded server. Nothing here imports redis."""
