"""Where images come from: folders, globs, lists, archives and object stores."""
