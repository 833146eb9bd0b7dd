"""The OpenIGTLink client for the MicronTracker's PlusServer."""
