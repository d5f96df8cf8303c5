#!/usr/bin/env bash
# Gathers the face-free pictures of the shipped detector: $1/train to learn from, and $1/test to
# count false faces on. Needs git, and Debian 12 for the wallpapers; nothing is installed.
set -euo pipefail
with_faces=$(cd "$(dirname "$0")" && pwd)/backgrounds-with-faces.txt
mkdir -p "$1"/{train/debian,test/pets,test/houses}
target=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

from_github() {  # our name for it, the repository, the commit, and the folder in it
    git init --quiet "$1"
    git -C "$1" fetch --quiet --depth 1 "https://github.com/$2" "$3"
    mkdir -p "$target/train/$1"
    git -C "$1" archive "$3:$4" | tar -x -C "$target/train/$1"
    for start in $(sed -n "s/^$1 //p" "$with_faces"); do
        find "$target/train/$1" -name "$start*" -delete
    done
}
from_github pets ardamavi/Dog-Cat-Classifier 9e4f1e1b8eb00fb52c7b1f7e271e573cbe5a2d2f Data/Train_Data
from_github houses emanhamed/Houses-dataset 5e148219500558089cf5cf121b626b17fdde9b92 "Houses Dataset"
from_github imagenet EliSchwartz/imagenet-sample-images bc69043e2862758a1906c6a24a792bb28c6bb2ff ""
mv "$target"/train/pets/*/*0.jpg "$target/test/pets"
mv "$target"/train/houses/*0_*.jpg "$target/test/houses"

apt-get download lomiri-wallpapers-16.04=20.04.0-2 lomiri-wallpapers-20.04=20.04.0-2 \
    mate-backgrounds=1.26.0-1 plasma-workspace-wallpapers=4:5.27.5-2 \
    tuxpaint-stamps-default=2022.06.04-1 ukui-wallpapers=20.04.3-1.1
for package in *.deb; do dpkg -x "$package" .; done
cd usr/share
rm -r tuxpaint/stamps/{people,seasonal,symbols,military}  # some of these show faces
find . -type f \( -name '*.jpg' -o -name '*.png' \) ! -name 'screenshot*' ! -path '*/cartoon/*' \
    -exec cp --parents {} "$target/train/debian" \;
