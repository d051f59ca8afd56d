"""What any program needs: errors, files, documents, options and chance."""
