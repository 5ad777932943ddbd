"""The driver: its loop, leases, schedule, recording, people's input and progress."""
