// A refused token may be a slip of the right one, so it leaves the address bar too.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);
