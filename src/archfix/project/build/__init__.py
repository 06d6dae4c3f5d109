"""What the build files say together: who compiles a file, with which flags."""
