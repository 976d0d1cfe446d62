"""`up --demo`: runs a made-up trading day through the real workers."""
