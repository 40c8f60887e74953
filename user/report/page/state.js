// The reader's place and choices live in the URL, as "#line-3&findings.sort=-Cost&open=f2", so that
// a reload, the back button and a copied link all give the same view.

const viewState = {
  target: '', // the id of the element that is being looked at
  choices: new URLSearchParams(),
  // Functions that are given a target, and draw it if it is theirs and not yet in the document.
  openers: [],

  load() {
    const [target, ...choices] = location.hash.slice(1).split('&');
    this.target = target;
    this.choices = new URLSearchParams(choices.join('&'));
    this.openers = [];
  },

  url() {
    return `#${[this.target, this.choices.toString()].filter(Boolean).join('&')}`;
  },

  get(name) {
    return this.choices.get(name) ?? '';
  },

  // An empty value forgets the choice. `source` is the element with which the reader made it.
  set(name, value, source = null) {
    if (value) this.choices.set(name, value);
    else this.choices.delete(name);
    this.target = source?.closest('[id]:not(button)')?.id ?? this.target;
    history.replaceState(history.state, '', this.url());
  },

  isOpen(key) {
    return this.get('open').split(' ').includes(key);
  },

  setOpen(key, open, source = null) {
    const others = this.get('open').split(' ').filter((other) => other && other !== key);
    this.set('open', (open ? [...others, key] : others).join(' '), source);
  },
};

// Gives the element that the URL names, after drawing it if need be.
function openTarget() {
  const { target } = viewState;
  viewState.openers.forEach((open) => open(target));
  return document.getElementById(target);
}

// An instruction goes to the middle of its own box, and the box's card to the top of the window.
function scrollToTarget(element) {
  (element.closest('.function') ?? element).scrollIntoView();
  element.focus({ preventScroll: true });
}

// Moves within the page, as a step that the back button undoes.
function goTo(target) {
  viewState.target = target;
  history.pushState('drawn', '', viewState.url());
  const element = openTarget();
  if (element) scrollToTarget(element);
}

// Calls `draw` now, and whenever the reader moves through the history or edits the URL.
function followUrl(draw) {
  const follow = () => {
    viewState.load();
    draw();
    const element = openTarget();
    // The browser knows how far a view that was drawn before had been scrolled.
    if (element && !history.state) scrollToTarget(element);
    history.replaceState('drawn', '');
  };
  addEventListener('popstate', follow);
  document.addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(link.getAttribute('href').slice(1));
  });
  follow();
}

// Folded content, which is made when it is first opened. `key` names it in the URL.
class Disclosure {
  constructor(key, summary, makeContent, startsOpen = false) {
    this.key = key;
    this.makeContent = makeContent;
    this.startsOpen = startsOpen;
    this.element = el('details', null, el('summary', {
      onclick: (event) => {
        event.preventDefault();
        this.choose(!this.element.open, this.element);
      },
    }, summary));
    this.show(viewState.isOpen(key) !== startsOpen);
  }

  show(open) {
    if (open && this.element.children.length === 1) this.element.append(this.makeContent());
    this.element.open = open;
  }

  choose(open, source = null) {
    this.show(open);
    viewState.setOpen(this.key, open !== this.startsOpen, source);
  }
}

const disclosure = (key, summary, makeContent) => new Disclosure(key, summary, makeContent).element;
