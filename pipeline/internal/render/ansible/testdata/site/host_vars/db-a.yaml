own: file
