"""The network that the MrTrack authors released, which differs from their paper's."""
