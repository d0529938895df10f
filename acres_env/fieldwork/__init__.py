"""What field work leaves on the ground."""
