"""What is measured and with what: probes, types of measurement, the oscilloscope, and files of captures."""
