version: v2
lint:
  use:
    - STANDARD
  except:
    # One flat file is what a sender copies, and it generates imports that need no patching.
    - PACKAGE_DIRECTORY_MATCH
