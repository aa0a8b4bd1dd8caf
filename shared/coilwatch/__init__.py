"""What more than one part of Coilwatch needs: signals, recordings, bundles and topics."""
