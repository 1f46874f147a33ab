#!/bin/sh
# An entry runs in HOME/code/NAME, and the stand-in adapter lies beside the home.
exec ../../../stand-in
