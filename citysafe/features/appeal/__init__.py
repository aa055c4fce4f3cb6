"""Event-based appeal: importing GPS traces, and ranking photos with them."""
