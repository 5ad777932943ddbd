"""What an actor runs, and the messages that it exchanges with the driver."""
