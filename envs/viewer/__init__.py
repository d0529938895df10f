"""Pictures of episodes, and driving them by keyboard."""
