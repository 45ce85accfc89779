"""Which releases of well-known libraries have a name, and the change of version that mends an error."""
