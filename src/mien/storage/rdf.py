"""XMP's RDF: reading and adding fields, in whichever of its forms a program wrote them."""

import json
from contextlib import suppress
from typing import Any

from lxml import etree
from lxml.etree import _Element

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "mien": "urn:mien:xmp:1:",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
<rdf:Description rdf:about=""/></rdf:RDF></x:xmpmeta>""".encode()
# A structure's fields are attributes or children, of its own element or of descriptions in it.
HOLDER = "(. | rdf:Description)"


class InvalidXmpError(Exception):
    """Not XMP, or a property that mien must add to has a form that XMP does not give it."""


def parse(packet: bytes, otherwise: bytes = b"") -> _Element:
    """The rdf:RDF element. XMP has the encodings of JSON, and no document type."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    with suppress(UnicodeError, etree.XMLSyntaxError, IndexError):
        text = packet.decode(json.detect_encoding(packet)).strip("\0 \t\r\n")
        root = etree.fromstring(text.encode(), parser)
        if not root.getroottree().docinfo.doctype:
            return select(root, "//rdf:RDF")[0]
    if otherwise:
        return parse(otherwise)
    raise InvalidXmpError


def select(node: _Element, path: str) -> Any:
    return node.xpath(path, namespaces=_NAMESPACES)


def text_of(struct: _Element, name: str) -> str:
    """A field's text. One that has qualifiers keeps it in rdf:value."""
    field = f"({HOLDER}/{name} | {HOLDER}/@{name})"
    qualified = select(struct, f"string({field}//rdf:value | {field}//@rdf:value)")
    return (qualified or select(struct, f"string({field})")).strip()


def qualified_name(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def add(parent: _Element, name: str, prefix: str = "rdf", **fields: str) -> _Element:
    """A new element, with `fields` as attributes in the namespace of `prefix`."""
    used = {key: _NAMESPACES[key] for key in (name.split(":")[0], prefix)}
    new = {key: uri for key, uri in used.items() if uri not in parent.nsmap.values()}
    attributes = {qualified_name(f"{prefix}:{key}"): text for key, text in fields.items()}
    return etree.SubElement(parent, qualified_name(name), attributes, new)


def fields_holder(struct: _Element) -> _Element:
    """Give a structure the one form that takes both attributes and elements: a description."""
    if not select(struct, "rdf:Description"):
        if select(struct, "text()[normalize-space()] | rdf:* | @rdf:resource"):
            raise InvalidXmpError
        fields = list(struct)
        struct.attrib.pop(qualified_name("rdf:parseType"), None)
        etree.SubElement(struct, qualified_name("rdf:Description"), struct.attrib).extend(fields)
        struct.attrib.clear()
    return select(struct, "rdf:Description")[0]


def field_of(struct: _Element, name: str) -> _Element:
    """A field as an element, even if it was an attribute or missing."""
    first = fields_holder(struct)
    holder, *_ = select(struct, f"*[{name} or @{name}]") or [first]
    if (element := holder.find(qualified_name(name))) is None:
        element = add(holder, name)
        element.text = holder.attrib.pop(qualified_name(name), None)
    return element


def items_of(element: _Element, kind: str) -> _Element:
    """The node that holds an array's items. A lone text becomes the first."""
    if found := select(element, "rdf:Bag | rdf:Seq | rdf:Alt"):
        return found[0]
    if select(element, "* | @*[name() != 'xml:lang']"):
        raise InvalidXmpError
    lone, element.text, element[:] = select(element, "string()"), None, []
    items = add(element, kind)
    if lone.strip():
        add(items, "rdf:li").text = lone
    return items
