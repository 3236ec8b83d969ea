// The API reference, from the OpenAPI document.

import {get} from './api.js';
import {h} from './dom.js';
import {card, heading, quiet, table} from './parts.js';

const source = '/ui/openapi.json';

const typeName = reference => reference.split('/').at(-1).replace(/^(tender)?v1/, '');

// The protos' comments have `code`, paragraphs and lists.
const prose = (text = '') => text.split(/\n\n|\n(?= - )/).map(paragraph =>
  h('p', {}, paragraph.split('`').map((piece, i) => i % 2 ? h('code', {}, piece) : piece)));

function type(schema) {
  if (schema.$ref) return h('a', {href: `#${typeName(schema.$ref)}`}, typeName(schema.$ref));
  if (schema.items) return ['list of ', type(schema.items)];
  if (schema.additionalProperties) return ['map of ', type(schema.additionalProperties)];
  if (schema.properties?.result) return ['stream of ', type(schema.properties.result)];
  return schema.format ? `${schema.type} (${schema.format})` : schema.type ?? 'any';
}

const fieldTable = fields => fields.length > 0 && table([
  {title: 'Name', cell: field => [h('code', {}, field.name), field.in && quiet(` in ${field.in}`)]},
  {title: 'Type', cell: field => type(field.schema ?? field)},
  {title: 'Meaning', cell: field => [prose(field.description ?? field.title), field.enum && quiet(field.enum.join(', '))]},
], fields, field => field.name);

const properties = schema => Object.entries(schema.properties ?? {}).map(([name, field]) => ({...field, name}));

function operation({method, path, operationId, summary, description, parameters = [], responses}) {
  return h('details', {class: 'entry'},
    h('summary', {}, h('span', {class: `method ${method}`}, method.toUpperCase()), h('code', {}, path), quiet(operationId.split('_').at(-1))),
    prose(summary), prose(description),
    fieldTable(parameters.flatMap(parameter => parameter.schema?.properties ? properties(parameter.schema).map(field => ({...field, in: 'body'})) : parameter)),
    h('p', {}, 'Returns: ', type(responses[200].schema)));
}

const definition = ([name, schema]) => h('div', {class: 'entry', id: typeName(name), tabindex: -1},
  h('h3', {}, typeName(name)), prose(schema.description ?? schema.title), schema.enum && h('p', {class: 'quiet'}, schema.enum.join(', ')), fieldTable(properties(schema)));

export function referencePage() {
  let api;
  return async () => {
    const after = api ? undefined : () => document.getElementById(location.hash.slice(1))?.focus();
    api ??= await get(source);
    const operations = Object.entries(api.paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, rest]) => ({...rest, method, path})));
    return {title: 'API', rest: Infinity, after, content: [
      heading('API reference', h('div', {class: 'tools'}, h('a', {class: 'button', href: source, download: 'tender.openapi.json'}, 'OpenAPI document'))),
      api.tags.map(({name, description}) => card(name, null, prose(description), operations.filter(({tags}) => tags.includes(name)).map(operation))),
      card('Types', null, Object.entries(api.definitions).sort(([a], [b]) => typeName(a).localeCompare(typeName(b))).map(definition)),
    ]};
  };
}
