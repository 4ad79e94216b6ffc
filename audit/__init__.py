"""The hash-chained audit log, the network guard and process hardening."""
