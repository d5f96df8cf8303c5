"""Name the people in front of a camera. Esc ends it.

pip install opencv-python
python examples/webcam.py people.db [CAMERA_NUMBER]
"""

import sys

import cv2

import mien

camera = cv2.VideoCapture(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
if not camera.isOpened():
    sys.exit("There is no such camera, or another program is using it.")

with mien.Gallery(sys.argv[1], create=False) as gallery:
    tracker = mien.Tracker(gallery)
    while (frame := camera.read()[1]) is not None:
        for face in tracker.update(frame, bgr=True):
            x, y, width, height = map(round, face.box)
            label = f"{face.id}: {face.name or 'unknown'}"
            cv2.rectangle(frame, (x, y), (x + width, y + height), (0, 200, 0), 2)
            cv2.putText(frame, label, (x, y - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 200, 0), 2)
        cv2.imshow("mien", frame)
        if cv2.waitKey(1) == 27:
            break
