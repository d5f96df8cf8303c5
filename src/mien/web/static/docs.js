// The OpenAPI document as a page, with a form to try each route.

import { send } from "./api.js";
import { h, outlet } from "./dom.js";

const { info, paths, components } = await (await fetch("/openapi.json")).json();

const prose = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
const resolved = (schema) => components.schemas[schema.$ref?.split("/").pop()] ?? schema;
const isFile = (schema) => (schema.items ?? schema).format === "binary" || (schema.items ?? schema).contentMediaType === "application/octet-stream";

function fieldsOf({ parameters = [], requestBody }) {
  const [body] = Object.values(requestBody?.content ?? {}).map(({ schema }) => resolved(schema));
  const fields = Object.entries(body?.properties ?? {}).map(([name, schema]) =>
    ({ name, schema, required: body.required?.includes(name) }));
  return [...parameters, ...fields];
}

function control({ name, schema, required }) {
  const type = isFile(schema) ? "file" : schema.type === "boolean" ? "checkbox" : "text";
  return h("label", { class: "field" },
    h("span", {}, h("code", {}, name), required ? " (required) " : " ", h("span", { class: "quiet" }, prose(schema.description))),
    h("input", {
      name, type, required: required && type !== "checkbox", checked: schema.default === true, multiple: schema.type === "array",
      placeholder: schema.type === "array" && "[1, 2]",
    }));
}

function request(method, path, operation, form) {
  const given = new FormData();
  for (const { name, in: place } of fieldsOf(operation)) {
    const { value, files, checked, type } = form.elements[name];
    if (place === "path") path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (files) for (const file of files) given.append(name, file);
    else if (type === "checkbox") given.append(name, checked);
    else if (value) given.append(name, value);
  }
  if (method === "GET") return [`${path}?${new URLSearchParams(given)}`];
  if (!operation.requestBody?.content["application/json"]) return [path, { method, body: given }];
  const isList = (name) => fieldsOf(operation).some((field) => field.name === name && field.schema.type === "array");
  const fields = [...given].map(([name, value]) => [name, isList(name) ? JSON.parse(value) : value]);
  return [path, { method, body: JSON.stringify(Object.fromEntries(fields)), headers: { "Content-Type": "application/json" } }];
}

async function shown(response) {
  const kind = response.headers.get("Content-Type") ?? "";
  if (/json|text/.test(kind)) return h("pre", { tabindex: 0 }, `${response.status}\n${await response.text()}`);
  const url = URL.createObjectURL(await response.blob());
  return kind.startsWith("image/") ? h("img", { src: url, alt: "The answer" }) : h("a", { href: url, download: "answer" }, "Save the answer");
}

function section(path, method, operation) {
  const answer = h("div", { role: "status" });
  const show = outlet(answer);
  const onsubmit = (event) => {
    event.preventDefault();
    show("Waiting", async () => shown(await send(...request(method, path, operation, event.target))));
  };
  return h("details", { class: "card endpoint" },
    h("summary", {}, h("code", {}, `${method} ${path}`), " ", prose(operation.description)),
    h("form", { class: "stack", onsubmit },
      fieldsOf(operation).map(control),
      h("div", {}, h("button", { class: "primary" }, "Send")),
      answer));
}

document.querySelector("main").append(
  h("p", { class: "lead" }, prose(info.description)),
  ...Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => section(path, method.toUpperCase(), operation))));
