"""What commands share: options, progress, output and hints."""
