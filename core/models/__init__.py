"""The networks and their validation. Arrays in, frozen dataclasses out."""
