"""Six chat services on loopback, behind one interface: two real servers and four stand-ins."""
