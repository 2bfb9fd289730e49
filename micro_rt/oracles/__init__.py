"""The real runtimes that pip can install, each in a child process, because they abort on some models."""
