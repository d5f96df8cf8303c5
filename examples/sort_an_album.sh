#!/bin/sh
# For someone with a folder of photos: scan it, name the person who is seen most, and get their photos.
#
#   sh examples/sort_an_album.sh PHOTOS NAME
photos=${1:?give a folder of photos} name=${2:?give a name}

# Status 3 only means that some photos could not be read.
mien scan "$photos" --gallery people.db || [ $? = 3 ] || exit
mien find "$name" --gallery people.db > /dev/null 2>&1 ||
    mien gallery rename unnamed-001 "$name" --gallery people.db || exit
mien find "$name" --gallery people.db --copy "$name"
