/** Each colour of the page and its charts, in light and in dark. The light ones must all differ. */
export const PALETTE = {
  page: ['#f6f7f9', '#0f1318'],
  card: ['#fefefe', '#181e26'],
  ink: ['#1c2430', '#e6eaf0'],
  muted: ['#5a6675', '#9ba8b8'],
  line: ['#dfe3e9', '#2d3643'],
  bad: ['#c8372d', '#ff8074'],
  window: ['#b26a00', '#ffb84d'],
  error: ['#7b3fc4', '#c29bff'],
  good: ['#17795e', '#4ccfa4'],
  doubt: ['#776a1c', '#d9cf7a'],
  plain: ['#7d8a9b', '#76849a'],
  calm: ['#7fa3d6', '#5b85c4'],
} as const

export type Colour = keyof typeof PALETTE

export const light = (colour: Colour): string => PALETTE[colour][0]
