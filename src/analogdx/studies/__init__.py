"""The studies that run beside the circuit benchmark."""
