"""One file for each kind of remedy, with its steps up to the moment at which it has been done."""
