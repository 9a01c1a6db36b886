"""System identification: a plant's next output from its earlier inputs and outputs."""
