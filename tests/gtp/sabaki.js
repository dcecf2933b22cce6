// Drives an engine through Sabaki's own GTP layer, and prints what it saw as JSON.
const [modules, path, ...args] = process.argv.slice(2)
const {Controller, ControllerStateTracker} = require(`${modules}/@sabaki/gtp`)

async function main() {
  const controller = new Controller(path, args)
  const tracker = new ControllerStateTracker(controller)
  const play = (colour, vertex) => ({name: 'play', args: [colour, vertex]})
  const board = async () => (await controller.sendCommand({name: 'showboard'})).content.split('\n').slice(2).join('')
  const seen = {reports: [], moves: []}
  controller.start()

  const history = [{name: 'set_free_handicap', args: ['C3', 'G7']}, play('W', 'C7'), play('B', 'G3')]
  await tracker.sync({komi: 0.5, boardsize: [9, 9], history})
  seen.synced = await board()
  await tracker.sync({history: history.slice(0, 2)})
  seen.resynced = await board()

  await controller.sendCommand({name: 'kata-analyze', args: ['B', 5]}, ({line}) => {
    if (line.startsWith('info ') && seen.reports.push(line) === 3) controller.sendCommand({name: 'protocol_version'})
  })

  await tracker.sync({komi: 7.5, history: []})
  while (seen.moves.slice(-2).join() !== 'pass,pass' && !seen.moves.includes('resign')) {
    const colour = 'BW'[seen.moves.length % 2]
    const {content} = await controller.sendCommand({name: 'kata-genmove_analyze', args: [colour, 50]})
    seen.moves.push(content.match(/^play (\S+)$/m)[1])
  }
  await controller.stop()
  console.log(JSON.stringify(seen))
}

main()
