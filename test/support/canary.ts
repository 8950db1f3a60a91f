// A synthetic family with a marker in every field that can hold text.
import { DONE, bash, childOf, code, cut, session, unclosed, write } from './helpers.js'

export const CANARY = 'qzcanary'
export const CWD = `/home/${CANARY}-user/${CANARY}-project`
export const TOKEN = `ghp_${'aB3d'.repeat(9)}`
const secret = (field) => `${CANARY} in ${field}`

/** `allowed` goes into the fields whose text `--keep-names` keeps. */
export function canaryFamily({ version = 3, allowed = '' } = {}) {
  const settings = {
    version,
    cwd: CWD,
    model: `/models/${CANARY}/model${allowed.replace(/[/\\]/g, '')}`,
    system: secret('system'),
    tools: [{ name: 'write', description: secret('tool'), parameters: { [CANARY]: { name: CANARY } } }],
  }
  const hidden = { id: CANARY, name: CANARY, model: CANARY, label: CANARY, code: CANARY, kind: CANARY, type: CANARY }
  const unknown = { ...hidden, path: CANARY, [CANARY]: [hidden], pin: 77441199, nested: { index: 77441199 } }
  const parent = session(settings)
    .event('session/title', { title: secret('title'), source: { kind: CANARY } })
    .startTurn(secret('prompt'))
    .event(`${CANARY}/event`, unknown, { [CANARY]: CANARY })
    .event('hook/result', { ...unknown, stderrSummary: CANARY })
    .event('goal/change', { goal: { id: CANARY, objective: secret('goal') } })
    .event('compaction/end', { turn: 1, error: `summarization truncated at the token cap ${CANARY}` })
  const label = `Audit${allowed} ${CWD}/x in ${CANARY}-project with ${TOKEN}`
  const task = { description: label, prompt: secret('task') }
  parent.respond({
    reasoning: secret('reasoning'),
    calls: [{ name: 'subagent', args: task, result: secret('report') }],
  })

  const content = `// ${secret('content')} ${TOKEN}\n${code(3000)}// ${secret('the last line')} ${TOKEN}`
  const child = childOf(parent, { ...settings, label, id: `child${allowed.replaceAll(' ', '')}` })
    .input(secret('injection'), { kind: CANARY, plugin: CANARY })
    .respond({
      finish: { code: `E${allowed.replaceAll(' ', '')}`, message: `${secret('error')} ${TOKEN}`, status: 400 },
    })
    .respond({
      text: secret('text'),
      calls: [
        { name: 'read', args: { file_path: `/etc/${CANARY}/${CANARY}.${CANARY}` }, result: secret('result') },
        { name: `tool${allowed.replaceAll(' ', '')}`, args: { [CANARY]: [unknown], description: CANARY } },
        { name: 'run_code', args: { code: CANARY }, dispatches: [bash(`echo ${CANARY}`)] },
        { name: 'write', args: `{"file_path":"a.ts","content":${CANARY}}` },
        { name: `write ${secret('name')}`, args: {} },
      ],
    })
    .respond({
      ...cut(
        write(`../${CANARY}/a.ts`),
        write(`~/${CANARY}/a.ts`),
        write(`C:\\Users\\${CANARY}\\a.ts`),
        write(`${CANARY}\n${CANARY}`),
        bash(`cat <<E > /tmp/${CANARY}\na > ${CANARY}\nE`),
        { name: 'apply_patch', args: { input: `*** Add File: /${CANARY}/b\n+${CANARY}\n` } },
        unclosed(write(`${CWD}/src/kept${allowed}.ts`, content)),
      ),
      text: secret('closing text'),
    })
    .endTurn()
  // With no descriptor, a child's only name is a title that is drawn from its prompt.
  const untitled = childOf(parent, { ...settings, label: undefined })
    .event('session/title', { title: secret('title') })
    .respond(cut(unclosed(write(`/var/${CANARY}.ts`, content))))
    .endTurn(CANARY)
  parent
    .wait(60_000)
    .settled(child.options.id, `ran out of room before it finished; 输出${CANARY}上限`)
    .respond({ calls: [bash(`sed -i ${CANARY} /var/${CANARY}.ts`), write('src/other.ts', content)] })
    .respond(DONE)
    .endTurn()
  return [parent, child, untitled]
}

export const LEAKS = new RegExp(`${CANARY}|${TOKEN}|77441199|cutoff-test-`, 'i')
