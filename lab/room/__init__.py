"""The control room: a lab that runs on, and the page from which a class watches and attacks it."""
