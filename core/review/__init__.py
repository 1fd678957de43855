"""Pure rules: reference, blinding, flags and worklist order."""
